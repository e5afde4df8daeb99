"""Auditing cheap labels, a few of which have been checked."""

from weightkit.auditing.api import audit
from weightkit.auditing.result import Audit

__all__ = ["Audit", "audit"]
