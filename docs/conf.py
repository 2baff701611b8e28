"""How Sphinx builds the manual and the API reference: python tools/run.py docs site"""

import fastmemo

project, release = "fastmemo", fastmemo.__version__
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
html_theme = "furo"
html_show_copyright = False

myst_heading_anchors = 3
autodoc_default_options = {
    "members": True,
    "member-order": "bysource",
    "exclude-members": "set_fit_request, set_predict_request, set_score_request",
}
autodoc_typehints = "description"
autodoc_typehints_description_target = "documented_params"
default_role = "py:obj"
napoleon_use_ivar = True
napoleon_use_rtype = False
