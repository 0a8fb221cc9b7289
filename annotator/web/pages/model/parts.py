"""What the Model page's tabs share."""

from collections.abc import Iterable, Mapping
from html import escape

import streamlit as st

from db.tables import Image

_ATTRIBUTE = "model-attribute"


def choose_attribute(label: str, names: Mapping[int, str]) -> int | None:
    """One of the model's columns. A select box shows users' names as plain text."""
    if not names:
        st.write("The model knows none of the attributes in use. Rate some images, then retrain.")
        return None
    columns = {name: column for column, name in names.items()}
    return columns[st.selectbox(label, columns, width=260, key=_ATTRIBUTE, persist_state="session")]


def grid(tiles: Iterable[str], *, large: bool = False) -> None:
    st.html(f'<div class="ff-grid ff-model-grid{" ff-roomy" * large}">{"".join(tiles)}</div>')


def tile(picture: str, file: str, *lines: str) -> str:
    """`picture` is HTML, and the rest is text. The first line stands out."""
    caption = "".join(f"<p>{escape(line)}</p>" for line in lines if line)
    name = f'<span title="{escape(file)}"><bdi>{escape(file)}</bdi></span>'
    return f"<figure>{picture}<figcaption>{caption}{name}</figcaption></figure>"


def thumbnail(image: Image) -> str:
    return f'<img src="/thumbnails/{image.sha256}" alt="" loading="lazy">'


def to_the_gallery(image: Image, file: str) -> str:
    """A thumbnail that opens beside this page, which so keeps its place in a list."""
    about = f'href="/gallery?image={image.id}" aria-label="Open {escape(file)} in the Gallery"'
    return f'<a {about} target="_blank">{thumbnail(image)}</a>'
