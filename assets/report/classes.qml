<!DOCTYPE qgis PUBLIC 'http://mrcc.com/qgis.dtd' 'SYSTEM'>
<qgis version="3.22.0" styleCategories="Symbology">
  <pipe>
    <rasterrenderer type="paletted" band="1" opacity="1">
      <colorPalette>
      {% for zone in zones %}
        <paletteEntry value="{{ zone.code }}" label="{{ zone.name }}" color="{{ zone.colour }}" alpha="255"/>
      {% endfor %}
      </colorPalette>
    </rasterrenderer>
  </pipe>
</qgis>
