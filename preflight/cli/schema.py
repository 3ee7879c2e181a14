"""`preflight schema`."""


def schema() -> None:
    """Print the JSON Schema of a recipe, for editors."""
    from preflight.core.config.recipe import Recipe
    from preflight.report.store.serialize import to_json

    print(to_json({"$schema": "https://json-schema.org/draft/2020-12/schema", **Recipe.model_json_schema()}), end="")
