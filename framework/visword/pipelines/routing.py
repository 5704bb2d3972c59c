"""scikit-learn's metadata routing, which hands `groups` to a pipeline's `fit`."""

from typing import Any, Self


class TakesGroups:
    def get_metadata_routing(self) -> Any:
        return vars(self).get("_metadata_request") or _request(self, True)

    def set_fit_request(self, *, groups: bool | str | None = True) -> Self:
        """Whether `fit` gets the groups that are routed, which it does by default, or the name that they go by."""
        self._metadata_request = _request(self, groups)  # `clone` keeps this attribute
        return self


def _request(owner: object, groups: bool | str | None) -> Any:
    from sklearn.utils.metadata_routing import MetadataRequest

    request = MetadataRequest(owner=type(owner).__name__)
    request.fit.add_request(param="groups", alias=groups)
    return request
