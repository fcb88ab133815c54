"""Stratagem as an engine of the unified-planning library."""

from stratagem.errors import needing_extra

with needing_extra("unified-planning"):
    from stratagem.integrations.unified_planning.engine import StratagemEngine

__all__ = ["StratagemEngine"]
