"""The one way in which text gets into HTML, SVG and XML."""

from xml.etree.ElementTree import Element, SubElement

from preflight.core.blocks import inert


def add(parent: Element, tag: str, text: str | None = None, kind: str | None = None, **attributes: object) -> Element:
    """`kind` is the element's class."""
    given = {"class": kind or None, **attributes}
    element = SubElement(parent, tag, {name: inert(str(value)) for name, value in given.items() if value is not None})
    element.text = text and inert(text)
    return element
