"""DL4J's zoo: the published architectures, with the layer names and training settings that DL4J gives them."""

from compat.dl4j.zoo.base import ModelMetaData, PretrainedType, ZooModel
from compat.dl4j.zoo.darknet import YOLO2, Darknet19, TinyYOLO
from compat.dl4j.zoo.fully_convolutional import SqueezeNet, UNet
from compat.dl4j.zoo.inception import FaceNetNN4Small2, GoogLeNet, InceptionResNetV1
from compat.dl4j.zoo.nasnet import NASNet
from compat.dl4j.zoo.residual import ResNet50, Xception
from compat.dl4j.zoo.stacks import VGG16, VGG19, AlexNet, LeNet, SimpleCNN, TextGenerationLSTM

__all__ = [
    "VGG16",
    "VGG19",
    "YOLO2",
    "AlexNet",
    "Darknet19",
    "FaceNetNN4Small2",
    "GoogLeNet",
    "InceptionResNetV1",
    "LeNet",
    "ModelMetaData",
    "NASNet",
    "PretrainedType",
    "ResNet50",
    "SimpleCNN",
    "SqueezeNet",
    "TextGenerationLSTM",
    "TinyYOLO",
    "UNet",
    "Xception",
    "ZooModel",
]
