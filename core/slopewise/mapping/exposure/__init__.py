"""What lies in each zone: buildings, roads and people."""
