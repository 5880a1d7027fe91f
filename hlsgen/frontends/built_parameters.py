"""`runtime_weights` for a model that was written with the builder."""

from collections.abc import Mapping

from ..errors import Error
from ..lowering.precision.parameters import Given
from ..options import Options
from . import recipes
from .builder import Model, Parameter, Tensor


def with_runtime_weights(model: Model, names: Mapping[Tensor, str], options: Options) -> tuple[Model, dict[str, Given]]:
    """The model with a parameter `LAYER.weights`, `LAYER.bias` or `LAYER.value` for each constant of those layers."""
    given = {each.name: Given(each.value) for each in model.parameters}
    new: dict[Tensor, Tensor] = {x: x for x in (*model.inputs, *model.parameters)}
    replaced: dict[recipes.Recipe, tuple[recipes.Recipe, list[Parameter]]] = {}
    for x, name in names.items():
        if not options.of_layer([name], "runtime_weights") or x._recipe in replaced:
            continue
        pattern = options.layers[name].patterns.get("runtime_weights")
        if not x._recipe.of_parameters and not pattern:
            raise Error(f"layer {name!r} ({x._op}): it has no weights for `runtime_weights`; remove the option")
        if x._recipe.of_parameters and (x._op in ("matmul", "conv", pattern) or not pattern):
            recipe, constants = x._recipe.of_parameters
            own = {f"{name}.{key}": values for key, values in constants.items()}
            replaced[x._recipe] = recipe, [_Weights(key, values) for key, values in own.items()]
            given |= {key: Given(values, (name,)) for key, values in own.items()}
    if not replaced:
        return model, given
    for x, name in names.items():
        recipe, more = replaced.get(x._recipe, (x._recipe, []))
        new[x] = Tensor(x._op, recipe, [*(new[operand] for operand in x._operands), *more], x._name and name)
    return Model(model.inputs, {name: new[x] for name, x in model.outputs.items()}), given


class _Weights(Parameter):
    """Its type comes from `weight_precision`, or is picked."""

    needs_type = False

    def __init__(self, name: str, value: object) -> None:
        super().__init__(name, value, None)
