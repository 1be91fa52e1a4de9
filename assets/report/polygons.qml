<!DOCTYPE qgis PUBLIC 'http://mrcc.com/qgis.dtd' 'SYSTEM'>
<qgis version="3.22.0" styleCategories="Symbology">
  <renderer-v2 type="categorizedSymbol" attr="code">
    <categories>
    {% for zone in zones %}
      <category value="{{ zone.code }}" label="{{ zone.name }}" symbol="{{ loop.index0 }}" render="true"/>
    {% endfor %}
    </categories>
    <symbols>
    {% for zone in zones %}
      <symbol name="{{ loop.index0 }}" type="fill" alpha="1">
        <layer class="SimpleFill" enabled="1">
          <Option type="Map">
            <Option name="color" type="QString" value="{{ zone.colour | rgba }}"/>
            <Option name="outline_style" type="QString" value="{{ 'solid' if outlined else 'no' }}"/>
            <Option name="outline_color" type="QString" value="60,60,60,160"/>
            <Option name="outline_width" type="QString" value="0.1"/>
          </Option>
        </layer>
      </symbol>
    {% endfor %}
    </symbols>
  </renderer-v2>
</qgis>
