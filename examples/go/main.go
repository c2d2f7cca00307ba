// Classify prints the class that a float model gives to a test pattern. From the project's root:
//
//	resolver-gen generated/example.tflite --format c -o build/sdk/
//	export PKG_CONFIG_PATH="$PWD/build/sdk/lib/pkgconfig" LD_LIBRARY_PATH="$PWD/build/sdk/lib"
//	cd examples/go && go run . ../../generated/example.tflite
package main

// #cgo pkg-config: tensorflowlite_c
// #include <stdlib.h>
// #include <tensorflow/lite/c/c_api.h>
import "C"

import (
	"errors"
	"fmt"
	"log"
	"os"
	"unsafe"
)

// floats is a view of a tensor's own memory.
func floats(tensor *C.TfLiteTensor) ([]float32, error) {
	if C.TfLiteTensorType(tensor) != C.kTfLiteFloat32 {
		return nil, errors.New("the input and the output must be float32")
	}
	count := C.TfLiteTensorByteSize(tensor) / C.sizeof_float
	return unsafe.Slice((*float32)(C.TfLiteTensorData(tensor)), count), nil
}

func classify(path string) (int, error) {
	cPath := C.CString(path)
	defer C.free(unsafe.Pointer(cPath))
	model := C.TfLiteModelCreateFromFile(cPath)
	if model == nil {
		return 0, errors.New("cannot load the model")
	}
	defer C.TfLiteModelDelete(model)

	interpreter := C.TfLiteInterpreterCreate(model, nil)
	if interpreter == nil {
		return 0, errors.New("cannot create an interpreter")
	}
	defer C.TfLiteInterpreterDelete(interpreter)
	if C.TfLiteInterpreterAllocateTensors(interpreter) != C.kTfLiteOk {
		return 0, errors.New("cannot allocate")
	}

	pixels, err := floats(C.TfLiteInterpreterGetInputTensor(interpreter, 0))
	if err != nil {
		return 0, err
	}
	for i := range pixels {
		pixels[i] = float32(i%256) / 255
	}

	if C.TfLiteInterpreterInvoke(interpreter) != C.kTfLiteOk {
		return 0, errors.New("cannot run the model")
	}

	scores, err := floats(C.TfLiteInterpreterGetOutputTensor(interpreter, 0))
	if err != nil {
		return 0, err
	}
	best := 0
	for i, score := range scores {
		if score > scores[best] {
			best = i
		}
	}
	return best, nil
}

func main() {
	log.SetFlags(0)
	log.SetPrefix("classify: ")
	if len(os.Args) != 2 {
		log.Fatal("give one argument, the model")
	}
	best, err := classify(os.Args[1])
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("class", best)
}
