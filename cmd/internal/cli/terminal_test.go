package cli

import (
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"
)

func TestAFileGetsNeitherColourNorProgress(t *testing.T) {
	file, err := os.Create(filepath.Join(t.TempDir(), "out"))
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	synctest.Test(t, func(*testing.T) {
		progress := StartProgress(file, "Rendering")
		time.Sleep(2 * progressDelay)
		progress.Stop()
		progress.Stop()
	})
	if written, err := os.ReadFile(file.Name()); err != nil || len(written) > 0 {
		t.Errorf("the file has %q (%v)", written, err)
	}
	if got := PaletteFor(file).Red("failed"); got != "failed" {
		t.Errorf("the text is %q", got)
	}
}

func TestColourDoesNotDependOnStandardOutput(t *testing.T) {
	if got := (Palette{enabled: true}).Red("failed"); got != "\x1b[31mfailed\x1b[0m" {
		t.Errorf("the text is %q", got)
	}
}
