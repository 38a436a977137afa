// Command limits writes docs/limits.md from the constants of internal/limit and their comments.
package main

import (
	"fmt"
	"os"
)

func main() {
	page, err := render("internal/limit")
	if err == nil {
		err = os.WriteFile("docs/limits.md", []byte(page), 0o644)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "error:", err)
		os.Exit(1)
	}
}
