package evaluate

import "github.com/hubward/hubward/pkg/api/v1alpha1"

// DefaultSpec returns what the spec of an app that sets nothing comes to.
func DefaultSpec() v1alpha1.AppSpec {
	var app v1alpha1.App
	fillDefaults(&app, &appFiles{})
	return app.Spec
}
