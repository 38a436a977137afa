package gitea

import (
	"context"
	"errors"
	"fmt"
	"html"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"os"
	"regexp"
	"strings"

	"golang.org/x/oauth2"
)

var hiddenField = regexp.MustCompile(`<input type="hidden" name="(\w+)" value="([^"]*)"`)

// Application is a confidential OAuth2 client.
type Application struct {
	ID     string `json:"client_id"`
	Secret string `json:"client_secret"`
	// RedirectURLs has the one that it was made with.
	RedirectURLs []string `json:"redirect_uris"`
}

// AddApplication registers a client.
func (s *Server) AddApplication(name, redirectURL string) Application {
	s.t.Helper()
	return Call[Application](s, Admin, http.MethodPost, "/user/applications/oauth2", Fields{"name": name, "confidential_client": true, "redirect_uris": []string{redirectURL}})
}

// DropSigningKey has a stopped Gitea sign with a new key once it starts, and no longer publish the old one.
func (s *Server) DropSigningKey() {
	s.t.Helper()
	s.must(os.Remove(s.Settings["oauth2.JWT_SIGNING_PRIVATE_KEY_FILE"]))
}

// Tokens gets a user's tokens for an application without a browser, as another client of the provider would have them.
func (s *Server) Tokens(user string, application Application, scopes ...string) (idToken string, others *oauth2.Token) {
	s.t.Helper()
	client := oauth2.Config{
		ClientID: application.ID, ClientSecret: application.Secret, RedirectURL: application.RedirectURLs[0], Scopes: scopes,
		Endpoint: oauth2.Endpoint{AuthURL: s.URL + "/login/oauth/authorize", TokenURL: s.URL + "/login/oauth/access_token"},
	}
	back := s.Authorize(user, client.AuthCodeURL("state"))
	others, err := client.Exchange(context.WithValue(s.t.Context(), oauth2.HTTPClient, s.Client), back.Query().Get("code"))
	s.must(err)
	idToken, _ = others.Extra("id_token").(string)
	return idToken, others
}

// Authorize signs a user in at an authorization URL and consents. It returns where Gitea then sends the browser.
func (s *Server) Authorize(user, address string) *url.URL {
	s.t.Helper()
	browser := *s.Client
	browser.Jar, _ = cookiejar.New(nil) // It fails for no options.
	_, form := s.visit(&browser, s.URL+"/user/login", nil)
	form.Set("user_name", user)
	form.Set("password", Password)
	s.visit(&browser, s.URL+"/user/login", form)
	next, form := s.visit(&browser, address, nil)
	if next == nil {
		form.Set("granted", "true")
		next, _ = s.visit(&browser, s.URL+"/login/oauth/grant", form)
	}
	if next == nil || !next.Query().Has("code") {
		s.must(fmt.Errorf("%s got no code, but was sent to %v", user, next))
	}
	return next
}

// visit gets a page, or posts a form. It returns where that redirects to, or else the page's hidden fields.
func (s *Server) visit(browser *http.Client, address string, form url.Values) (next *url.URL, hidden url.Values) {
	s.t.Helper()
	method := http.MethodGet
	if form != nil {
		method = http.MethodPost
	}
	request, err := http.NewRequestWithContext(s.t.Context(), method, address, strings.NewReader(form.Encode()))
	s.must(err)
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	response, err := browser.Do(request)
	s.must(err)
	defer response.Body.Close()
	page, err := io.ReadAll(response.Body)
	s.must(err)
	if response.StatusCode >= http.StatusBadRequest {
		s.must(errors.New(request.URL.Path + " answered " + response.Status))
	}
	hidden = url.Values{}
	for _, field := range hiddenField.FindAllStringSubmatch(string(page), -1) {
		hidden.Set(field[1], html.UnescapeString(field[2]))
	}
	next, _ = response.Location() // A page has none.
	return next, hidden
}
