// Command schemas writes a JSON Schema for each kind of document, from the Go types and their comments.
// Run it from the root of the module.
package main

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

func main() {
	if err := write("schemas"); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func write(dir string) error {
	for _, kind := range kinds {
		schema, err := kind.schema()
		if err != nil {
			return err
		}
		encoded, err := json.MarshalIndent(schema, "", "  ")
		if err != nil {
			return err
		}
		if err := os.WriteFile(filepath.Join(dir, strings.ToLower(kind.name)+".json"), append(encoded, '\n'), 0o644); err != nil {
			return err
		}
	}
	return nil
}
