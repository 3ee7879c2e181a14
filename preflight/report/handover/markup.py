"""Builds HTML, SVG and XML elements. All text goes through `add`, so all of it is escaped."""

from xml.etree.ElementTree import Element, SubElement

from preflight.core.blocks import inert


def add(parent: Element, tag: str, text: str | None = None, css: str | None = None, **attributes: object) -> Element:
    """`css` is the element's class."""
    given = {"class": css or None, **attributes}
    element = SubElement(parent, tag, {name: inert(str(value)) for name, value in given.items() if value is not None})
    element.text = text and inert(text)
    return element
