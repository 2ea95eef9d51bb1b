"""The page that `mclnn-listen --web` serves. docs/web.md describes it, and its routes."""
