// Command tool prints the path of each development tool named, installing it if need be.
package main

import (
	"context"
	"fmt"
	"os"
	"slices"

	"github.com/hubward/hubward/internal/testkit/devtool"
)

func main() {
	for _, name := range os.Args[1:] {
		path, err := find(name)
		if err != nil {
			fmt.Fprintln(os.Stderr, "error:", err)
			os.Exit(1)
		}
		fmt.Println(path)
	}
}

func find(name string) (string, error) {
	tools := devtool.All()
	index := slices.IndexFunc(tools, func(tool devtool.Tool) bool { return tool.Name == name })
	if index < 0 {
		return "", fmt.Errorf("there is no tool named %q", name)
	}
	return tools[index].Path(context.Background())
}
