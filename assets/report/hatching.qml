<!DOCTYPE qgis PUBLIC 'http://mrcc.com/qgis.dtd' 'SYSTEM'>
<qgis version="3.22.0" styleCategories="Symbology">
  <renderer-v2 type="singleSymbol">
    <symbols>
      <symbol name="0" type="fill" alpha="1">
      {% for fill, alpha in (("solid", hatching.fill_alpha), ({"/": "b_diagonal", "\\": "f_diagonal", ".": "dense6"}[hatching.pattern], hatching.ink_alpha)) %}
        <layer class="SimpleFill" enabled="1">
          <Option type="Map">
            <Option name="color" type="QString" value="{{ hatching.colour | rgba(alpha) }}"/>
            <Option name="style" type="QString" value="{{ fill }}"/>
            <Option name="outline_style" type="QString" value="no"/>
          </Option>
        </layer>
      {% endfor %}
      </symbol>
    </symbols>
  </renderer-v2>
</qgis>
