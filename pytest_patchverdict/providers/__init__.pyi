from ._batch import write_requests as write_requests
from ._cache import AnswerCache as AnswerCache
from ._client import Client as Client
from ._keys import load_key as load_key
from ._plan import (
    RequestPlan as RequestPlan,
    plan_requests as plan_requests,
    plan_writing as plan_writing,
)
from ._rate import RateGuard as RateGuard
from ._routes import (
    JEV_USD_PER_INPUT_TOKEN as JEV_USD_PER_INPUT_TOKEN,
    PROVIDERS as PROVIDERS,
    Route as Route,
    resolve_route as resolve_route,
)
from ._spend import SpendGuard as SpendGuard
from ._systemone import MockTransport as MockTransport, encode_request as encode_request
from ._types import (
    Answer as Answer,
    Call as Call,
    Choice as Choice,
    Message as Message,
    NoAnswerError as NoAnswerError,
    PendingError as PendingError,
    Provenance as Provenance,
    Questions as Questions,
    Reply as Reply,
    Schema as Schema,
    Score as Score,
    State as State,
    StopError as StopError,
    YesNo as YesNo,
)
