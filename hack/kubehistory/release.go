package main

import (
	"go/ast"
	"go/parser"
	"go/token"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
)

// release is what one minor release's source says. A type is named as "core/v1.PodSpec".
type release struct {
	minor int
	kinds map[schema.GroupVersionKind]lifecycle
	// structs has the type of each field, or of its items, by its name in JSON. Those under inlined are embedded.
	structs map[string]map[string]string
	inlined map[string][]string
	// constants has the values of each string type, and isEnum says that there are no others.
	constants map[string][]string
	isEnum    map[string]bool
}

// lifecycle has minor releases, and 0 where the source is silent.
type lifecycle struct {
	goType                          string
	introduced, deprecated, removed int
	replacement                     schema.GroupKind
}

func newRelease(minor int) *release {
	return &release{
		minor: minor, kinds: map[schema.GroupVersionKind]lifecycle{}, structs: map[string]map[string]string{},
		inlined: map[string][]string{}, constants: map[string][]string{}, isEnum: map[string]bool{},
	}
}

// reviews are groups that a server sends to webhooks or for discovery, and does not serve.
var reviews = []string{"admission", "apidiscovery", "imagepolicy"}

var (
	groupName   = regexp.MustCompile(`GroupName = "(.*)"`)
	registered  = regexp.MustCompile(`&(\w+)\{\}`)
	stage       = regexp.MustCompile(`\*(\w+)\) APILifecycle(\w+)\(\) \(major, minor int\) \{\s+return 1, (\d+)`)
	replacement = regexp.MustCompile(`\*(\w+)\) APILifecycleReplacement\(\).*\s+return .*\s*Group: +"(.*)",\s+Version: +".*",\s+Kind: +"(.*)"`)
	enumMarker  = regexp.MustCompile(`(?m)^\+enum$`)
)

// addGroups reads each GROUP/VERSION directory under root.
func (r *release) addGroups(root string) error {
	registers, err := filepath.Glob(filepath.Join(root, "*", "v*", "register.go"))
	if err != nil {
		return err
	}
	for _, register := range registers {
		dir := filepath.Dir(register)
		if slices.Contains(reviews, filepath.Base(filepath.Dir(dir))) {
			continue
		}
		files, _ := filepath.Glob(filepath.Join(dir, "*types*.go"))
		for _, name := range files {
			file, err := parser.ParseFile(token.NewFileSet(), name, nil, parser.ParseComments)
			if err != nil {
				return err
			}
			r.addTypes(packageOf(dir), file)
		}
		if err := r.addKinds(dir); err != nil {
			return err
		}
	}
	return nil
}

func packageOf(dir string) string { return filepath.Base(filepath.Dir(dir)) + "/" + filepath.Base(dir) }

func (r *release) addKinds(dir string) error {
	register, err := os.ReadFile(filepath.Join(dir, "register.go"))
	if err != nil {
		return err
	}
	// Most are generated, and the deprecations of stable kinds are in a file of their own.
	files, _ := filepath.Glob(filepath.Join(dir, "*lifecycle.go"))
	var data []byte
	for _, name := range files {
		text, err := os.ReadFile(name)
		if err != nil {
			return err
		}
		data = append(data, text...)
	}
	stages, replacements := map[[2]string]int{}, map[string]schema.GroupKind{}
	for _, match := range stage.FindAllStringSubmatch(string(data), -1) {
		stages[[2]string{match[1], match[2]}], _ = strconv.Atoi(match[3])
	}
	for _, match := range replacement.FindAllStringSubmatch(string(data), -1) {
		replacements[match[1]] = schema.GroupKind{Group: match[2], Kind: match[3]}
	}
	api := schema.GroupVersion{Group: string(groupName.FindSubmatch(register)[1]), Version: filepath.Base(dir)}
	for _, match := range registered.FindAllStringSubmatch(string(register), -1) {
		kind, goType := match[1], packageOf(dir)+"."+match[1]
		if strings.HasSuffix(r.structs[goType]["metadata"], ".ObjectMeta") {
			at := func(name string) int { return stages[[2]string{kind, name}] }
			r.kinds[api.WithKind(kind)] = lifecycle{goType, at("Introduced"), at("Deprecated"), at("Removed"), replacements[kind]}
		}
	}
	return nil
}

func (r *release) addTypes(pkg string, file *ast.File) {
	// packages has the file's own under no name.
	packages := map[string]string{"": pkg}
	for _, imported := range file.Imports {
		path := strings.Trim(imported.Path.Value, `"`)
		name := filepath.Base(path)
		if imported.Name != nil {
			name = imported.Name.Name
		}
		packages[name] = packageOf(path)
	}
	for _, declaration := range file.Decls {
		general, _ := declaration.(*ast.GenDecl)
		if general == nil {
			continue
		}
		for _, spec := range general.Specs {
			switch spec := spec.(type) {
			case *ast.TypeSpec:
				name := pkg + "." + spec.Name.Name
				r.isEnum[name] = enumMarker.MatchString(general.Doc.Text())
				if members, isStruct := spec.Type.(*ast.StructType); isStruct {
					r.addStruct(name, members, packages)
				}
			case *ast.ValueSpec:
				r.addConstant(spec, packages)
			}
		}
	}
}

func (r *release) addStruct(name string, members *ast.StructType, packages map[string]string) {
	r.structs[name] = map[string]string{}
	for _, field := range members.Fields.List {
		var key string
		if field.Tag != nil {
			key, _, _ = strings.Cut(reflect.StructTag(strings.Trim(field.Tag.Value, "`")).Get("json"), ",")
		}
		if key != "" && key != "-" {
			r.structs[name][key] = typeName(field.Type, packages)
		} else if field.Names == nil {
			r.inlined[name] = append(r.inlined[name], typeName(field.Type, packages))
		}
	}
}

// addConstant reads both `A T = "a"` and `A = T("a")`.
func (r *release) addConstant(spec *ast.ValueSpec, packages map[string]string) {
	if len(spec.Values) != 1 {
		return
	}
	declared, value := spec.Type, spec.Values[0]
	if conversion, converts := value.(*ast.CallExpr); converts && len(conversion.Args) == 1 {
		declared, value = conversion.Fun, conversion.Args[0]
	}
	name := typeName(declared, packages)
	if literal, isLiteral := value.(*ast.BasicLit); isLiteral {
		r.constants[name] = append(r.constants[name], strings.Trim(literal.Value, `"`))
	} else {
		r.constants[name] = append(r.constants[name], computed)
	}
}

// computed stands for a constant that is no literal. Its type's values are then not known.
const computed = "?"

func typeName(expression ast.Expr, packages map[string]string) string {
	switch expression := expression.(type) {
	case *ast.Ident:
		return packages[""] + "." + expression.Name
	case *ast.SelectorExpr:
		if from, isName := expression.X.(*ast.Ident); isName {
			return packages[from.Name] + "." + expression.Sel.Name
		}
	case *ast.StarExpr:
		return typeName(expression.X, packages)
	case *ast.ArrayType:
		return typeName(expression.Elt, packages)
	case *ast.MapType:
		return typeName(expression.Value, packages)
	}
	return ""
}

// fieldsOf includes those of embedded structs.
func (r *release) fieldsOf(goType string) map[string]string {
	fields := map[string]string{}
	for _, embedded := range r.inlined[goType] {
		maps.Copy(fields, r.fieldsOf(embedded))
	}
	maps.Copy(fields, r.structs[goType])
	return fields
}
