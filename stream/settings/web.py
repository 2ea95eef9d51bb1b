"""The settings of the page."""

from .table import Table


class Web(Table):
    """[web]: where the page is served."""

    address: str = ""
