"""Writing a test set from documents, and keeping it true as they change."""

# The `target` that `ragweights init FOLDER` writes when it is given no app.
# Users' scenarios name it, so neither this folder nor that module may be renamed.
STAND_IN = f"{__name__}.stand_in:answer"
