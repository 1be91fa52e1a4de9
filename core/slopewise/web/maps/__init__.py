"""The Leaflet map: its styles, its tiles, and the routes that serve them."""
