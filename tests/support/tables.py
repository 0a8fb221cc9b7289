"""Writing tables in each format, and reading back what an import made of them."""

import json

from openpyxl import Workbook
from sqlalchemy import select

from db.tables import Attribute, ImageName, Rating, Strength, User


def write_text(path, content):
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def workbook(**sheets):
    """`workbook(Monday=[["file", "sunny"], ["1.jpg", 1]])`, which is yet to be saved."""
    book = Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    return book


def write_json(path, content):
    return write_text(path, json.dumps(content))


def name(project, image_id, *files):
    with project.write() as session:
        session.add_all(ImageName(file=file, image_id=image_id) for file in files)


def given(project):
    """The latest strengths on record, by image id and rater's name, then by attribute."""
    query = (
        select(Rating.image_id, User.name, Attribute.name, Strength.millionths)
        .select_from(Rating)
        .join(User)
        .join(Strength)
        .join(Attribute)
        .order_by(Rating.id)
    )
    ratings = {}
    with project.read() as session:
        for image_id, rater, attribute, millionths in session.execute(query):
            ratings.setdefault((image_id, rater), {})[attribute] = millionths / 1e6
    return ratings
