"""Reads a PAM service, a user and a password, each ended by a NUL, and prints `accepted` or `refused`."""

import ctypes
import sys
from ctypes import POINTER, Structure, byref, c_char_p, c_int, c_void_p
from typing import Any

SUCCESS = 0
CONVERSATION_ERROR = 19
HIDDEN_PROMPT = 1
VISIBLE_PROMPT = 2
NO_EMPTY_PASSWORD = 1


class Message(Structure):
    _fields_ = (("style", c_int), ("text", c_char_p))


class Response(Structure):
    _fields_ = (("text", c_void_p), ("code", c_int))


Converse = ctypes.CFUNCTYPE(c_int, c_int, POINTER(POINTER(Message)), POINTER(POINTER(Response)), c_void_p)


class Conversation(Structure):
    _fields_ = (("converse", Converse), ("data", c_void_p))


def accepts(service: bytes, user: bytes, password: bytes) -> bool:
    libc = ctypes.CDLL(None)
    libc.calloc.argtypes = (ctypes.c_size_t, ctypes.c_size_t)
    libc.calloc.restype = libc.strdup.restype = c_void_p
    pam = ctypes.CDLL("libpam.so.0", mode=ctypes.RTLD_GLOBAL)
    answers = {HIDDEN_PROMPT: password, VISIBLE_PROMPT: user}

    def converse(count: int, messages: Any, result: Any, _data: Any) -> int:
        # PAM frees these, so they come from C's allocator.
        responses = ctypes.cast(libc.calloc(count, ctypes.sizeof(Response)), POINTER(Response))
        if not responses:
            return CONVERSATION_ERROR
        for index in range(count):
            style = messages[index].contents.style
            if style in answers:
                responses[index].text = libc.strdup(answers[style])
        result[0] = responses
        return SUCCESS

    handle, conversation = c_void_p(), Conversation(Converse(converse), None)
    if pam.pam_start(service, user, byref(conversation), byref(handle)) != SUCCESS:
        sys.exit("PAM does not start")
    status: int = pam.pam_authenticate(handle, NO_EMPTY_PASSWORD) or pam.pam_acct_mgmt(handle, NO_EMPTY_PASSWORD)
    pam.pam_end(handle, status)
    return status == SUCCESS


print("\naccepted" if accepts(*sys.stdin.buffer.read().split(b"\0")[:3]) else "\nrefused")
