package linear

import (
	"strings"
	"sync"

	"github.com/reviewloop/reviewloop/internal/feedback/findings"
)

// class is a set of words that do the same in a comment. A few hundred examples cannot
// teach each word, but they can teach each class, and what one means after another.
type class string

const (
	thanks    class = "THANKS"
	praise    class = "PRAISE"
	assent    class = "ASSENT"
	apology   class = "APOLOGY"
	filler    class = "FILLER"
	name      class = "NAME"
	speaker   class = "I"
	promise   class = "PROMISE"
	done      class = "DONE"
	tried     class = "TRIED"
	merged    class = "MERGED"
	working   class = "WORKING"
	contrast  class = "BUT"
	negation  class = "NOT"
	defect    class = "DEFECT"
	advice    class = "ADVICE"
	opinion   class = "OPINION"
	refusal   class = "REFUSAL"
	leftover  class = "LEFTOVER"
	condition class = "IF"
	reader    class = "YOU"
	thing     class = "IT"
	being     class = "IS"
	past      class = "WAS"
	linking   class = "OF"
	improved  class = "IMPROVED"
	later     class = "LATER"
	process   class = "PROCESS"
	code      class = "CODE"
	link      class = "LINK"
	// skipped words change nothing about their neighbours, and other words are in no class.
	skipped class = "SKIPPED"
	other   class = "_"
)

// wording lists each class's phrases as findings.Sentences spells them, with "_" between the words of one.
var wording = map[class]string{
	thanks: `thanks thank_you thank thx thks thanx tks tnx ty cheers kudos appreciated appreciate_it appreciate_the appreciate_your grateful congrats
		congratulations welcome you_re_welcome my_pleasure good_luck no_worries no_problem np no_rush happy_to_help glad
		appreciate thankyou thanx thank_u pleasure take_your_time not_a_problem don_t_worry no_big_deal not_a_big_deal`,
	praise: `lgtm sgtm nice great good awesome excellent perfect cool neat amazing fantastic wonderful brilliant lovely beautiful sweet superb elegant clever
		impressive love i_like i_love i_really_like i_also_like well_done looks_good look_good looking_good looks_great looks_fine looks_ok looks_right looks_correct sounds_good sounds_great
		sounds_reasonable seems_reasonable seems_fine seems_good much_better much_cleaner much_clearer much_nicer good_catch nice_catch good_point good_idea good_call good_to_know
		good_to_go sensible helpful approved approving approve ship_it yay woohoo wow hooray excited happy plusone tada
		good_to_see nice_to_see great_to_see good_to_hear great_to_hear nice_to_know good_to_me good_to_merge nicely handy solid terrific fabulous slick rocks bravo liked loved looks_in_order`,
	improved: `improvement improves improved simplification cleanup readable useful valuable fast faster quick clear clean tidy simple friendlier nicer fun win helps helped much_easier much_simpler way_better way_easier
		lot_better lot_cleaner lot_easier even_better did_the_trick does_the_trick fixes solves`,
	assent: `ok okay k yes yeah yea yep yup sure indeed agreed i_agree agree fair fair_enough fine alright all_right true exactly of_course absolutely understood noted ack
		gotcha got_it i_see i_understand i_get_it makes_sense make_sense makes_a_lot_of_sense you_re_right you_are_right you_re_correct you_are_correct that_s_right that_explains
		works_for_me no_objection no_objections no_concerns no_further_comments nothing_to_add til acknowledged right_you_are that_s_correct that_s_it that_was_it point_taken sounds_fine sounds_like_a_plan i_m_fine i_m_ok i_m_okay i_m_convinced never_mind nevermind nvm`,
	apology: `sorry apologies apologize apologise my_bad my_mistake my_fault oops whoops i_missed i_forgot i_misread i_misunderstood i_overlooked i_was_wrong
		i_didn_t_know i_didn_t_see i_didn_t_realize i_didn_t_realise i_didn_t_notice i_hadn_t i_wasn_t_aware didn_t_know didn_t_realize didn_t_notice
		forgive excuse_me pardon silly_me my_apologies my_oversight i_confused i_misspoke i_accidentally i_must_have how_i_missed false_alarm`,
	filler:  `right ah ahh aha oh ooh hi hello hey hmm hm haha lol well anyway anyways hopefully meanwhile interesting btw fyi wink smile d p`,
	name:    findings.NameWord + ` person everyone folks guys`,
	speaker: `i we i_ve we_ve i_have we_have i_m we_re i_am we_are me my our us myself`,
	promise: `i_ll we_ll i_will we_will ill will_do will_fix will_update will_look will_take will_check will_investigate will_merge will_try will_add will_change will_push let_me
		i_m_going_to i_am_going_to i_plan i_m_planning i_can_do i_can_take i_hope hope looking_forward working_on on_it looking_into take_a_look have_a_look give_me`,
	done: `done fixed addressed resolved updated changed added removed renamed moved reverted rebased squashed pushed applied amended corrected replaced refactored
		implemented switched adjusted tweaked polished incorporated accepted adopted signed opened created filed submitted committed made did split dropped deleted cleaned
		reworded rewrote reworked simplified extracted documented included solved verified confirmed took went ended_up restored bumped edited modified sent
		wrote gave got_rid undid redid rebuilt reran found put_it handled sorted_out taken_care`,
	tried: `tested checked ran tried looked noticed pulled reviewed`,
	merged: `merged merging is_live s_live now_live landed landing released shipped deployed published backported cherry_picked closing closed superseded reopening in_master in_main
		into_master into_main to_master to_main pulled_in will_be_in ll_be_in will_be_part will_be_included will_be_available will_be_out will_ship will_land will_go_out in_favor_of in_favour_of`,
	working:  `works worked work_fine works_fine working_now working_fine builds_fine runs_fine should_work passes is_passing are_passing now_passing tests_passing tests_pass checks_pass now_pass passed green ci_is_green all_tests_pass is_unrelated are_unrelated is_flaky i_can_confirm ready no_longer_fails`,
	contrast: `but however though although except yet unless whereas nevertheless apart_from other_than aside_from besides modulo that_said despite`,
	negation: `not no never t cannot cant dont doesnt isnt wont nothing none neither nor without nobody nope`,
	defect: `wrong incorrect broken breaks break broke breaking bug buggy fail fails failed failing failure failures error errors crash crashes crashed panic panics leak leaks leaking race racy
		deadlock hang hangs throws exception regression missing misses lacks lack unused redundant unnecessary duplicated typo typos misspelled spelling confusing misleading unclear
		ambiguous inconsistent outdated stale obsolete deprecated slow slower expensive unsafe insecure vulnerable overflow invalid weird odd strange ugly awkward hacky fragile
		conflict conflicts problem problems concern concerns worried worry risky dangerous bad poor worse mismatch ignored ignores swallowed swallows untested undocumented
		hardcoded hard_coded dead null nil undefined empty indentation whitespace red gone lost off too hard_to missed overkill complicated warning warnings twice forgotten out_of_date by_accident by_mistake reproduce`,
	advice: `better instead rather_than worth maybe perhaps probably might could would ideally preferably prefer simpler cleaner clearer easier enough alternatively
		alternative option want wanted wants can_be deserves expect expected required requires supposed convention usually normally always needed necessary possible like_to love_to nice_to good_to
		great_to to_be ok_to good_place great_place good_candidate good_for will_have_to`,
	opinion:   `done_reviewing i_thought i_ll_bet i_think i_feel i_believe i_guess i_suspect i_find imo imho in_my_opinion not_sure i_doubt i_don_t_agree seems seem looks_like feels appears i_noticed i_notice i_meant i_mean i_was_thinking i_was_referring i_was_talking i_was_speaking i_wonder i_m_wondering i_m_thinking i_m_expecting i_m_suggesting i_m_asking i_expected i_get i_m_getting i_m_seeing i_see_a i_see_an`,
	refusal:   `i_m_afraid unfortunately sadly disagree not_convinced don_t_think don_t_like don_t_want not_a_fan decline declined reject against decided not_going_to`,
	leftover:  `still remaining remains remain left the_rest up_to_you same ditto likewise one_more one_thing a_few a_couple minor small comments inline below above elsewhere only other others same_here here_too here_as_well as_well mostly almost nearly partly partially overall some remarks`,
	condition: `if once when until before after provided assuming as_long_as pending otherwise where whether why how what`,
	reader:    `you your you_re you_ve yours`,
	thing:     `it this that these those they there`,
	being:     `is s are be has have`,
	past:      `was were been had used_to turned_out turns_out`,
	linking:   `of to in on at for with from by as about into`,
	later:     `later soon today tomorrow tonight shortly asap monday weekend week days minutes morning next_time in_the_future next_release follow_up followup`,
	process: `pr prs pull_request contribution contributions contributing patch review reviews reviewing feedback explanation explaining clarifying clarification suggestion suggestions
		suggested requested help reply response delay noise confusion effort pointing catching fixing`,
	code:    findings.CodeWord,
	link:    findings.LinkWord,
	skipped: `a an the very really so just now already also all here much lot lots actually finally quite completely totally definitely again`,
}

const longestPhrase = 5

type lexicon struct {
	classes map[string]class
	words   map[string]bool
}

var phrasebook = sync.OnceValue(func() lexicon {
	l := lexicon{map[string]class{}, map[string]bool{}}
	for c, phrases := range wording {
		for phrase := range strings.FieldsSeq(phrases) {
			l.classes[strings.ReplaceAll(phrase, "_", " ")] = c
			for word := range strings.SplitSeq(phrase, "_") {
				l.words[word] = true
			}
		}
	}
	return l
})

// term is a phrase of a class, or a run of words that are in none.
type term struct {
	class class
	words string
}

// termsOf takes the longest phrase at each place.
func termsOf(words []string) (terms []term) {
	for len(words) > 0 {
		found, length := term{other, words[0]}, 1
		for n := min(longestPhrase, len(words)); n > 0; n-- {
			phrase := strings.Join(words[:n], " ")
			if c, ok := phrasebook().classes[phrase]; ok {
				found, length = term{c, phrase}, n
				break
			}
		}
		words = words[length:]
		switch last := len(terms) - 1; {
		case found.class == skipped:
		case last >= 0 && terms[last].class == found.class:
			terms[last].words += " " + found.words
		default:
			terms = append(terms, found)
		}
	}
	return terms
}
