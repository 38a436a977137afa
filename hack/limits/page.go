package main

import (
	"fmt"
	"go/ast"
	"go/constant"
	"go/importer"
	"go/parser"
	"go/token"
	"go/types"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

const introduction = `<!-- Generated from internal/limit by "make generate". -->

# Limits

Going over a limit fails that item alone, with an error that names it. The rest of the fleet goes on.
`

// render returns the page, with a table for each file of the package in dir.
func render(dir string) (string, error) {
	paths, err := filepath.Glob(filepath.Join(dir, "*.go"))
	if err != nil {
		return "", err
	}
	positions := token.NewFileSet()
	var files []*ast.File
	for _, path := range paths {
		if strings.HasSuffix(path, "_test.go") {
			continue
		}
		file, err := parser.ParseFile(positions, path, nil, parser.ParseComments)
		if err != nil {
			return "", err
		}
		files = append(files, file)
	}
	config := types.Config{Importer: importer.Default()}
	pkg, err := config.Check("limit", positions, files, nil)
	if err != nil {
		return "", err
	}

	var page strings.Builder
	page.WriteString(introduction)
	for _, file := range files {
		path := positions.File(file.Pos()).Name()
		rows, err := tableRows(file, pkg.Scope())
		if err != nil {
			return "", fmt.Errorf("%s: %w", path, err)
		}
		if rows != "" {
			title := capitalized(strings.TrimSuffix(filepath.Base(path), ".go"))
			fmt.Fprintf(&page, "\n## %s\n\n| Limit | Value | Meaning |\n|---|--:|---|\n%s", title, rows)
		}
	}
	return page.String(), nil
}

func tableRows(file *ast.File, scope *types.Scope) (string, error) {
	var rows strings.Builder
	for _, declaration := range file.Decls {
		group, ok := declaration.(*ast.GenDecl)
		if !ok || group.Tok != token.CONST {
			continue
		}
		for _, spec := range group.Specs {
			entry := spec.(*ast.ValueSpec)
			name, comment := entry.Names[0].Name, entry.Doc
			if !token.IsExported(name) {
				continue
			}
			if comment == nil {
				comment = group.Doc
			}
			meaning, ok := strings.CutPrefix(strings.Join(strings.Fields(comment.Text()), " "), name+" ")
			if !ok || len(entry.Names) > 1 {
				return "", fmt.Errorf("%s needs a line of its own, and a comment that starts with its name", name)
			}
			meaning = capitalized(strings.TrimPrefix(meaning, "is "))
			fmt.Fprintf(&rows, "| `%s` | %s | %s |\n", name, value(scope.Lookup(name).(*types.Const)), strings.ReplaceAll(meaning, "|", `\|`))
		}
	}
	return rows.String(), nil
}

func value(limit *types.Const) string {
	number, whole := constant.Int64Val(constant.ToInt(limit.Val()))
	switch {
	case !whole:
		return limit.Val().String()
	case limit.Type().String() == "time.Duration":
		return duration(time.Duration(number))
	case strings.HasSuffix(limit.Name(), "Bytes"):
		return size(number)
	}
	return grouped(number)
}

func size(bytes int64) string {
	units := []string{"bytes", "KiB", "MiB", "GiB"}
	for len(units) > 1 && bytes > 0 && bytes%1024 == 0 {
		bytes, units = bytes/1024, units[1:]
	}
	return grouped(bytes) + " " + units[0]
}

func duration(d time.Duration) string {
	for _, unit := range []struct {
		length time.Duration
		name   string
	}{{24 * time.Hour, "d"}, {time.Hour, "h"}, {time.Minute, "min"}, {time.Second, "s"}} {
		if d%unit.length == 0 {
			return grouped(int64(d/unit.length)) + " " + unit.name
		}
	}
	return grouped(d.Milliseconds()) + " ms"
}

func grouped(number int64) string {
	if number < 1000 {
		return strconv.FormatInt(number, 10)
	}
	return fmt.Sprintf("%s,%03d", grouped(number/1000), number%1000)
}

func capitalized(text string) string { return strings.ToUpper(text[:1]) + text[1:] }
