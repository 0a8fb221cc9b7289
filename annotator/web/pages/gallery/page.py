"""The Gallery page: every image in a grid that can be filtered, or one image in full."""

from html import escape
from pathlib import Path

import streamlit as st

from annotator.base.text import counted
from annotator.crowd.admin import gallery
from annotator.project import Project
from annotator.web import widgets
from annotator.web.pages.gallery import bulk, detail, filters
from annotator.web.pages.wording import STATES
from db.tables import User

_STYLE = Path(__file__).with_name("gallery.css")


def show(project: Project, admin: User) -> None:
    st.html(_STYLE)
    # Each view has its own container, so that neither inherits the other's elements.
    if "image" in st.query_params:
        with st.container(key="gallery-image"):
            detail.show(project, admin, st.query_params["image"])
        view = ("image", st.query_params["image"])
    else:
        with st.container(key="gallery-browse"):
            _browse(project, admin)
        view = ("page", str(st.session_state["gallery-page"]))
    with st.container(key="gallery-outcome"):
        widgets.confirmation()
    _scroll(view)


def _scroll(view: tuple[str, str]) -> None:
    """Start a new view at its top, or at the image just left. Streamlit would stay where it was."""
    last = st.session_state.get("gallery-view", view)
    st.session_state["gallery-view"] = view
    if view != last:
        back = last[0] == "image" and view[0] == "page" and last[1].isalnum()
        target = f".st-key-gallery-tile-{last[1]}" if back else "h1, .st-key-gallery-back"
        script = f'document.querySelector("{target}")?.scrollIntoView({{block: "center"}})'
        # The hash is there since an unchanged script would not run again.
        st.html(f"<script>{script} // {hash(view)}</script>", unsafe_allow_javascript=True)


def _browse(project: Project, admin: User) -> None:
    st.title("Gallery")
    search = filters.ask(project)
    if search != st.session_state.get("gallery-search"):
        st.session_state.update({"gallery-search": search, "gallery-page": 1})
        bulk.ticks().clear()  # or an action would reach images that no page shows
    page = gallery.find(project, admin, search, st.session_state["gallery-page"])

    if not page.matches and search == gallery.Search():
        st.write("There are no images yet. Add some, and they appear here.")
        widgets.page_button("import", "Add images", primary=True)
        return
    with st.container(horizontal=True, vertical_alignment="center", key="gallery-count"):
        st.markdown(f"**{counted(page.matches, 'image')}**", width="content")
        if search != gallery.Search():
            st.button("Clear the filters", type="tertiary", on_click=filters.clear)
        bulk.tick_buttons(project, admin, search, page)
    if not page.matches:
        st.write("No image matches. Loosen a filter, or clear them all.")
        return

    with st.container(key="gallery-grid"):
        for tile in page.tiles:
            _tile(tile)
    _pager(page)
    st.caption(
        "Only settled labels show here. Opening an image shows its ratings, "
        "and you can then no longer rate it yourself."
    )
    bulk.actions(project, admin, page)


def _tile(tile: gallery.Tile) -> None:
    image, file = tile.image, escape(tile.file)
    names = ["other"] if tile.other else tile.labels
    labels = "".join(f" <i>{escape(name)}</i>" for name in names)
    use = f"<b>{STATES[tile.use]}</b>" if tile.use else ""
    model = "Partly model" if tile.by_people else "Model"
    mark = f'<b class="ff-model">{model}</b>' if tile.by_model else ""
    state = STATES[image.state]
    if 0 < tile.settled < tile.attributes:
        state += f", {tile.settled} of {tile.attributes} settled"
    with st.container(key=f"gallery-tile-{image.id}"):
        st.html(
            f'<figure class="ff-tile ff-{image.state}">'
            f'<img src="/thumbnails/{image.sha256}" alt="" loading="lazy">{use or mark}<figcaption>'
            f'<span title="{file}"><bdi>{file}</bdi></span>'
            f"{state}{labels}</figcaption></figure>"
        )
        # Unlike a plain link, this one keeps the session, and so the filters and the ticks.
        st.page_link(
            widgets.page_at("gallery"),
            label=f"Open image {image.id}",
            query_params={"image": str(image.id)},
        )
        bulk.tick_box(image.id)


def _pager(page: gallery.Page) -> None:
    key = f"gallery-pager-{page.number}-of-{page.pages}"  # a filter can turn the page too

    def turn() -> None:
        st.session_state["gallery-page"] = st.session_state[key]

    with st.container(horizontal_alignment="center"):
        if page.pages > 1:
            st.pagination(page.pages, default=page.number, key=key, on_change=turn)
