"""What the plug-ins for Flutter and Unity ask of a library."""

# What tflite_flutter and tf-lite-unity-sample look up, and no header of ours declares.
FOR_PLUG_INS = {
    "TfLiteInterpreterOptionsAddOpaqueDelegate": "TfLiteInterpreterOptionsAddDelegate",
    "TfLiteXNNPackWeightsCacheDelete": "TfLiteXNNPackDelegateWeightsCacheDelete",
    "TfLiteXNNPackDelegateCreateWithThreadpool": "TfLiteXNNPackDelegateCreate",
} | {
    f"TfLiteXNNPackDelegate{ending}": f"TfLiteXNNPackDelegate{ending}"
    for ending in (
        "CanUseInMemoryWeightCacheProvider", "GetThreadPool", "InMemoryFilePath",
        "WeightsCacheCreate", "WeightsCacheCreateWithSize", "WeightsCacheDelete",
        "WeightsCacheFinalizeHard", "WeightsCacheFinalizeSoft",
    )
}  # fmt: skip

LOOKED_UP_BY_FLUTTER = frozenset(
    f"TfLite{name}"
    for name in """
    InterpreterAllocateTensors InterpreterCreate InterpreterDelete InterpreterGetInputTensor
    InterpreterGetInputTensorCount InterpreterGetOutputTensor InterpreterGetOutputTensorCount
    InterpreterInvoke InterpreterOptionsAddDelegate InterpreterOptionsCreate
    InterpreterOptionsDelete InterpreterOptionsSetNumThreads InterpreterOptionsSetUseNNAPI
    InterpreterResetVariableTensors InterpreterResizeInputTensor ModelCreate ModelCreateFromFile
    ModelDelete TensorByteSize TensorCopyFromBuffer TensorCopyToBuffer TensorData TensorDim
    TensorName TensorNumDims TensorQuantizationParams TensorType Version XNNPackDelegateCreate
    XNNPackDelegateDelete
    """.split()  # noqa: SIM905
)
"""On iOS, tflite_flutter finds these by name in the app's own executable."""
