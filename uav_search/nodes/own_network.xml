<?xml version="1.0" encoding="UTF-8"?>
<!-- Fast DDS on every network, with no shared memory. -->
<profiles xmlns="http://www.eprosima.com/XMLSchemas/fastRTPS_Profiles">
  <transport_descriptors>
    <transport_descriptor>
      <transport_id>udp</transport_id>
      <type>UDPv4</type>
      <!-- Otherwise a radio that has stopped blocks `publish`, and the setpoint stream with it. -->
      <non_blocking_send>true</non_blocking_send>
      <!-- Room for a camera image. The kernel caps it at net.core.rmem_max. -->
      <receiveBufferSize>16777216</receiveBufferSize>
    </transport_descriptor>
  </transport_descriptors>
  <participant profile_name="uav_search" is_default_profile="true">
    <rtps>
      <userTransports><transport_id>udp</transport_id></userTransports>
      <useBuiltinTransports>false</useBuiltinTransports>
    </rtps>
  </participant>
</profiles>
