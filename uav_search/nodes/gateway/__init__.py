"""The one way between the computers of a real fleet: datagrams that only holders of the fleet key can read or write."""
