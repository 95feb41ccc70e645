"""Joins the steps. Nothing else sees both development and test rows."""
