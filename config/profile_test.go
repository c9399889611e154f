package config_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sluice/sluice/config"
	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/internal/profile"
)

// loadWith loads a venue and a strategy that have further keys, with other files beside them.
func loadWith(t *testing.T, venue, strategy string, files map[string]string) (*config.Config, error) {
	path := write(t, "sluice.toml", "[[venue]]\nname = 'x'\naddress = 'x:1'\nsender_comp_id = 'F'\nlimits = [{ max = 5, per = '1s' }]\n"+
		venue+"\n[[strategy]]\nname = 'A'\nembedded = true\n"+strategy)
	for name, text := range files {
		if err := os.WriteFile(filepath.Join(filepath.Dir(path), name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return config.Load(path)
}

const (
	ownProfile   = "profile = './own.toml'\nbegin_string = 'FIX.4.4'\ntarget_comp_id = 'X'"
	krakenRecipe = "begin_string = 'FIX.4.4'\ntarget_comp_id = 'K'\nlogon = { scheme = 'kraken', secret_env = 'S' }"
)

func TestProfilesGiveDefaults(t *testing.T) {
	c, err := loadWith(t, krakenRecipe, "id_prefix = 'a'", nil)
	if err != nil {
		t.Fatal("an implied profile stopped the file:", err)
	}
	if v := c.Venues[0]; v.Dialect().Name != "kraken-spot" || v.TargetCompID != "K" || v.QuickFIX["EndTime"] != "22:00:00" || c.Validate() != nil {
		t.Errorf("%+v", v)
	}
	if warnings := c.Warnings(); len(warnings) != 1 || !strings.Contains(warnings[0], "cannot take a prefix") {
		t.Error(warnings)
	}

	c, err = loadWith(t, "profile = 'coinbase-prime'\nquickfix = { StartTime = '08:00:00', EndTime = '16:00:00' }", "", nil)
	if err != nil {
		t.Fatal(err)
	}
	if v := c.Venues[0]; v.BeginString != fix.FIX42 || v.TargetCompID != "COIN" || len(v.QuickFIX) != 2 {
		t.Errorf("%+v", v)
	}
}

func TestProfileMistakesAreNamed(t *testing.T) {
	for _, c := range []struct{ venue, strategy, own, want string }{
		{venue: "profile = 'kraken'", want: `profile: "kraken" is not one of`},
		{venue: "profile = 'deribit'", strategy: "id_prefix = 'a'", want: "cannot take a prefix"},
		{venue: "profile = 'coinbase-exchange'\nbegin_string = 'FIX.4.2'", want: "describes FIXT.1.1"},
		{venue: "profile = 'missing.toml'", want: "no such file"},
		{own: "[own]\ncancle = ''", want: `own.toml:2: unknown key "own.cancle"`},
		{own: "[own]\ncancel = '11={id}'", want: "starts with its type"},
		{own: "[own]\ncancel = '35=F|11={id}|41={orig}'", want: `"{orig}" is not one of`},
		{own: "[own]\ncancel = '35=F|11={id}|55'", want: "must name its order"},
		{own: "[own]\ncancel = ''", want: "own.cancel"},
		{own: "[own]\nquote_cancel = '35=Z|117={id}|298=1'", want: "own.quote_cancel"},
		{own: "[own]\nmass_cancel = '35=D|11={id}'", want: "cannot be of type D"},
		{own: "[answers]\ngone = ['unknown order']", want: "is no field"},
		{own: "[requests]\nX = { does = 'amend' }", want: "requests.X.does"},
		{own: "based_on = 'nyse'", want: "based_on"},
		{own: "dictionary = 'own.toml'", want: "dictionary"},
	} {
		if c.own != "" {
			c.venue = ownProfile
		}
		_, err := loadWith(t, c.venue, c.strategy, map[string]string{"own.toml": c.own})
		wantError(t, err, c.want)
	}
}

const dictionary = `<fix type="FIX" major="4" minor="4"><header/><trailer/><components/><messages>
<message name="NewOrderSingle" msgtype="D" msgcat="app"><field name="ClOrdID" required="Y"/><field name="OrdType" required="Y"/></message>
<message name="OrderCancelRequest" msgtype="F" msgcat="app"><field name="ClOrdID" required="Y"/><field name="OrigClOrdID" required="Y"/>
<field name="Symbol" required="N"/><field name="OrdType" required="Y"/><field name="Text" required="N"/><field name="Manual" required="Y"/></message>
</messages><fields><field number="11" name="ClOrdID" type="STRING"/><field number="41" name="OrigClOrdID" type="STRING"/>
<field number="55" name="Symbol" type="STRING"/><field number="40" name="OrdType" type="CHAR"/><field number="58" name="Text" type="STRING"/>
<field number="1028" name="Manual" type="BOOLEAN"/></fields></fix>`

func TestProfileFromADictionary(t *testing.T) {
	files := map[string]string{"x.xml": dictionary, "own.toml": "\ufeffdictionary = 'x.xml'\r\n"}
	_, err := loadWith(t, ownProfile, "", files)
	wantError(t, err, "OrderCancelRequest requires Manual(1028)")

	files["own.toml"] += "constants = '1028=N'"
	c, err := loadWith(t, ownProfile, "", files)
	if err != nil {
		t.Fatal(err)
	}
	own := c.Venues[0].Dialect().Own
	got := own.Cancel.Write(nil, profile.Values{ID: "c", ClOrdID: "a", OrderID: "7", Fields: fix.Pipes("55=IBM|54=1|38=5|40=2|58=x")})
	if string(got) != string(fix.Pipes("35=F|11=c|41=a|55=IBM|40=2|1028=N")) || own.Status.Type != "" {
		t.Errorf("the cancel is %q, and the status request of type %q", got, own.Status.Type)
	}
}

func TestBuiltInProfilesPassAsUsersOwn(t *testing.T) {
	for _, name := range config.Profiles() {
		text := read(t, "../internal/profile/venues/"+name+".toml")
		if _, err := profile.Parse(name, func(string) ([]byte, error) { return []byte(text), nil }); err != nil {
			t.Error(err)
		}
	}
}
