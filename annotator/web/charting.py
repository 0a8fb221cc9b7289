"""What the pages' charts share."""

import altair as alt

ACCENT = "#17808a"

Chart = alt.Chart | alt.LayerChart | alt.FacetChart
