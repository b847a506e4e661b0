"""A site: the folder for one cell, described by its site.toml."""

from rodsense.site.loading import load_site
from rodsense.site.settings import ALLOYS, SITE_FILE, Controller, FileSettings, Instrument, Point, Rod, Site
from rodsense.site.writing import create_site, parse_rods, update_rod

__all__ = [
    "ALLOYS",
    "SITE_FILE",
    "Controller",
    "FileSettings",
    "Instrument",
    "Point",
    "Rod",
    "Site",
    "create_site",
    "load_site",
    "parse_rods",
    "update_rod",
]
