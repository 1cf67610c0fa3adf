"""Runs one case, forward and backward."""

from __future__ import annotations

import torch

from bagcheck_runner.arguments import decode_arguments
from bagcheck_runner.backend import Backend, Execution
from bagcheck_runner.frames import Reply, Request
from bagcheck_runner.results import Results, Role

_SETUP, _FORWARD, _BACKWARD = range(3)
_MESSAGE_LIMIT = 2000

# `Tensor.backward` ends here too, but first imports sympy: a second more for each restart.
_run_backward = torch.autograd.Variable._execution_engine.run_backward


def answer_call(request: Request, backend: Backend) -> Reply:
    function = backend.functions[next(request.texts)]
    words = request.words
    passes, grad_enabled, results = next(words), next(words), Results(backend, next(words))
    keywords, tensors = decode_arguments(request)
    phase, raised, message = _SETUP, False, ""
    forward = backward = Execution.UNKNOWN
    try:
        upstream = None
        for argument in tensors:
            if argument.upstream:
                upstream = argument.materialize(backend)
            else:
                keywords[argument.name] = argument.materialize(backend)
        backend.settle()

        phase = _FORWARD
        torch._C._set_grad_enabled(bool(grad_enabled))
        output = function(keywords.pop("input"), keywords.pop("weight"), **keywords)
        forward = backend.settle()
        results.add(Role.OUTPUT, "output", output)

        # A wrong shape of the output is the finding, and autograd would only raise.
        if passes and (upstream is None or upstream.shape == output.shape):
            phase = _BACKWARD
            if upstream is None:
                upstream = torch.ones_like(output)
            backend.settle()
            for left in range(passes, 0, -1):
                _run_backward((output,), (upstream,), left > 1, False, (), True, True)
            backward = backend.settle()
            for argument in tensors:
                if argument.requires_grad and (gradient := argument.leaf.grad) is not None:
                    results.add(Role.GRADIENT, argument.name, gradient, huge=argument.leading > 0)

        for argument in tensors:
            results.add_if_changed(argument)
    except Exception as error:
        raised, message = True, error_text(error)
        backend.drain_error()

    reply = results.reply
    reply.words[:0] = (results.count, raised, phase, forward, backward)
    reply.texts.insert(0, message)
    return reply


def error_text(error: BaseException) -> str:
    return f"{type(error).__name__}: {error}"[:_MESSAGE_LIMIT].replace("\0", " ")
