"""The model. This folder is flat and self-contained, because every checkpoint carries a copy."""

from transformers import AutoConfig, AutoModel, AutoModelForSequenceClassification

from .configuration import BertWithDomainCNNConfig
from .modeling import BertWithDomainCNN
from .recurrent import RecurrentEncoder, RecurrentEncoderConfig

AutoConfig.register(BertWithDomainCNNConfig.model_type, BertWithDomainCNNConfig)
AutoModel.register(BertWithDomainCNNConfig, BertWithDomainCNN)
AutoModelForSequenceClassification.register(BertWithDomainCNNConfig, BertWithDomainCNN)
AutoConfig.register(RecurrentEncoderConfig.model_type, RecurrentEncoderConfig)
AutoModel.register(RecurrentEncoderConfig, RecurrentEncoder)

__all__ = ["BertWithDomainCNN", "BertWithDomainCNNConfig"]
