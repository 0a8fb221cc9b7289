"""The colour and the type that all pages' charts share."""

import altair as alt

ACCENT = "#17808a"

Chart = alt.Chart | alt.LayerChart | alt.FacetChart
