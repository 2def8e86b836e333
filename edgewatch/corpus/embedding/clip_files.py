"""The names of the built-in model for text search."""

from edgewatch.inference.builtin import BUILT_INS

SIGLIP = "siglip-base"
SIGLIP_REPOSITORY, SIGLIP_REVISION = BUILT_INS[SIGLIP].repository, BUILT_INS[SIGLIP].revision
