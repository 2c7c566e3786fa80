"""Convert the original files of InferSent and GenSen into ordinary encoder folders."""

from hf_cat.legacy.convert import convert_gensen, convert_infersent

__all__ = ["convert_gensen", "convert_infersent"]
