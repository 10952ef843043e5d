"""``dl4jax summary``."""

import warnings

from compat.cli.options import AsJson, InputShapes, ModelOptions, input_shapes
from compat.cli.output import print_json
from compat.common.errors import ConversionWarning, warn


def summary(source: ModelOptions, input_shape: InputShapes = None, as_json: AsJson = False) -> None:
    """Show a model's layers, the release assumed, and whatever the conversion ignored or changed.

    \b
    Examples:
      dl4jax summary model.zip
      dl4jax summary Net.java --set 'iter.inputColumns()=77' --json
    """
    from compat.dl4j.zoo.base import MissingWeights
    from functional.data.port_sizes import with_shapes
    from functional.data.preparation import describe_classes
    from functional.display.summaries import summary_rows
    from functional.graph.shapes import infer_specs
    from functional.model.descriptions import describe_scaling, describe_steps

    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", ConversionWarning)
        try:
            model = source.load()
        except MissingWeights as error:  # a summary shows no weights, so it can do without them
            if error.outline is None:
                raise
            warn(str(error))
            model = error.outline()
    notes = list(dict.fromkeys(str(warning.message) for warning in caught))
    if shapes := input_shapes(input_shape, model):
        model = model.replace(graph=with_shapes(model.graph, shapes))
        infer_specs(model.graph)  # names the layer that a wrong shape does not fit
    data = describe_steps(model) + describe_scaling(model)
    if as_json:
        rows = [
            row._asdict() | {"parameters": int(row.parameters.replace(",", "") or 0)} for row in summary_rows(model)
        ]
        origin = None if model.origin is None else str(model.origin)
        counts = {"parameters": model.num_params, "dtype": model.dtype.name, "step": int(model.step)}
        print_json(
            {"origin": origin, **counts, "layers": rows, "data": describe_classes(model) + data, "warnings": notes}
        )
    else:
        print(model.summary(), *data, *(f"Warning: {text}" for text in notes), sep="\n")
