package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func renderSource(t *testing.T, source string) (string, error) {
	t.Helper()
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "toys.go"), []byte("package limit\n"+source), 0o600); err != nil {
		t.Fatal(err)
	}
	return render(dir)
}

func TestValuesPrintInTheirUnits(t *testing.T) {
	page, err := renderSource(t, `import "time"
const (
	// BoxBytes is the largest
	// box.
	BoxBytes = 16 << 20
	// Toys is the most toys.
	Toys = 1_000_050
)

// PlayTime bounds a game.
const PlayTime = 2 * time.Minute`)
	if err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{
		"## Toys", "| `BoxBytes` | 16 MiB | The largest box. |", "| 1,000,050 | The most toys. |", "| 2 min | Bounds a game. |",
	} {
		if !strings.Contains(page, want) {
			t.Errorf("%q is not in:\n%s", want, page)
		}
	}
}

func TestALimitWithoutACommentIsRefused(t *testing.T) {
	if _, err := renderSource(t, "const Toys = 3"); err == nil || !strings.Contains(err.Error(), "toys.go: Toys") {
		t.Fatalf("got %v, want an error that names the file and the limit", err)
	}
}
