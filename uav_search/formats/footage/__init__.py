"""Images outside a flight's graph: recorded frames, bags, geotagged photographs, image files and videos."""
