package vsphere

import (
	"io"
	"log"
	"os"
	"testing"
)

func TestMain(m *testing.M) {
	// The simulator logs each file name that it tries for a new disk.
	log.SetOutput(io.Discard)
	os.Exit(m.Run())
}
