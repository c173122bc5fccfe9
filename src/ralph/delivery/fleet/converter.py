"""How values and failures are written into a workflow's history."""

from typing import Any

import msgspec
from temporalio import converter
from temporalio.api.common.v1 import Payload
from temporalio.api.failure.v1 import Failure


class _Json(converter.EncodingPayloadConverter):
    @property
    def encoding(self) -> str:
        return "json/plain"

    def to_payload(self, value: Any) -> Payload:
        return Payload(metadata={"encoding": self.encoding.encode()}, data=msgspec.json.encode(value))

    def from_payload(self, payload: Payload, type_hint: type | None = None) -> Any:
        return msgspec.json.decode(payload.data, type=type_hint or Any)


class _Payloads(converter.CompositePayloadConverter):
    def __init__(self) -> None:
        super().__init__(converter.BinaryNullPayloadConverter(), _Json())


class _Failures(converter.DefaultFailureConverter):
    """Writes a failure without its traceback, which is a log."""

    def to_failure(
        self, exception: BaseException, payload_converter: converter.PayloadConverter, failure: Failure
    ) -> None:
        super().to_failure(exception, payload_converter, failure)
        failure.stack_trace = ""


CONVERTER = converter.DataConverter(payload_converter_class=_Payloads, failure_converter_class=_Failures)
