package source

import "context"

type projectKey struct{}

// WithProject says on whose behalf repos and charts are asked for. Without it no Secret that names a project is used.
func WithProject(ctx context.Context, project string) context.Context {
	if ProjectOf(ctx) == project {
		return ctx
	}
	return context.WithValue(ctx, projectKey{}, project)
}

// ProjectOf returns what WithProject was given, or nothing.
func ProjectOf(ctx context.Context) string {
	project, _ := ctx.Value(projectKey{}).(string)
	return project
}

// Scopes tells of the repository Secrets that name a project.
type Scopes struct {
	// Projects have Secrets of their own. All others get the same answers as each other.
	Projects []string `json:"projects,omitempty"`
	// Control, unless it is empty, has the only projects whose apps may have a source in the control repo.
	Control []string `json:"control,omitempty"`
}

type documentsKey struct{}

// ForDocuments says that a repo is asked for because a Project has its documents there.
func ForDocuments(ctx context.Context) context.Context {
	return context.WithValue(ctx, documentsKey{}, true)
}

// IsForDocuments reports whether ForDocuments was called.
func IsForDocuments(ctx context.Context) bool { return ctx.Value(documentsKey{}) != nil }
