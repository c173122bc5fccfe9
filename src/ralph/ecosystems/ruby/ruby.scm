; Only a call has a `method`. A call inside a pattern is written `(_ method: …)`, which compiles much faster.

; Parentheses around arguments may be left out.
((call (argument_list) @spell) (#not-match? @spell "^\\(") (#set! read-as "( {self} )"))

; Tests: RSpec and Minitest

((method name: (_) @test) (#match? @test "^test_"))
((method name: (_) @setup) (#eq? @setup "setup"))
((call !receiver method: (_) @_name block: (_)) @test
  (#match? @_name "^[xf]?(it|its|specify|example|scenario|test|should|skip|pending|focus)$"))
((call method: (_) @_name block: (_)) @suite
  (#match? @_name "^[xf]?(describe|context|feature|shared_examples(_for)?|shared_context)$"))
((call method: (_) @inline block: (_)) (#match? @inline "^(before|after|around|setup|teardown|aggregate_failures|configure)$"))
((call !receiver method: (_) @_name arguments: (argument_list (simple_symbol) @name) block: (_ body: (_) @right)) @lazy
  (#match? @_name "^(let|subject)!?$")
  (#set! extract "\\w+"))
((call !receiver !arguments method: (_) @name block: (_ body: (_) @right)) @lazy (#match? @name "^subject!?$") (#set! extract "\\w+"))

((call !receiver method: (_) @skip)
  (#match? @skip "^((skip|pending|omit|pend|exit!?)(_\\w+)?|x(it|specify|example|scenario|describe|context|feature))$"))
([(body_statement (identifier) @skip) (block_body (identifier) @skip) (then (identifier) @skip)
  (if_modifier body: (identifier) @skip) (unless_modifier body: (identifier) @skip)]
  (#any-of? @skip "skip" "pending" "omit" "pend" "exit"))
((call method: (_) @_name arguments: (argument_list [(simple_symbol) (pair)] @skip) block: (_))
  (#match? @skip "^(:(skip|pending|broken|wip|flaky)$|:?(skip|pending|if|unless)(:| *=>) *+(?!false|nil))")
  (#match? @_name "^(it|specify|example|scenario|describe|context|feature)$"))
((call) @skip (#match? @skip "^raise\\b.*Skip"))
((class name: (_) @skip !superclass) (#set! read-as "no test case"))
((body_statement (identifier) @region) (#any-of? @region "private" "protected"))
((body_statement (identifier) @region.end) (#eq? @region.end "public"))
((call !receiver method: (_) @focus) (#match? @focus "^(focus|f(it|specify|example|scenario|describe|context))$"))
((body_statement (identifier) @focus) (#eq? @focus "focus"))
((argument_list [(simple_symbol) (pair)] @focus) @_arguments
  (#match? @focus "^(:focus$|focus: *+(?!false))")
  (#match? @_arguments "^\\(?[\"'A-Z]"))
([(call receiver: (identifier)) (assignment left: (call))] @focus
  (#match? @focus "^\\w+\\.(filter_run_excluding|(exclude_pattern|failure_exit_code|dry_run) *=|filter_run(_including|_when_matching)?\\b(?!.*focus))"))
((call receiver: (call) @_allow arguments: (_) @names) @stub
  (#match? @_allow "^allow(_any_instance_of)?\\(([A-Z]|described_class|subject)")
  (#set! extract "receive[( ]:(\\w+)"))

; Assertions

((call !receiver method: (_) @fail) (#any-of? @fail "raise" "fail" "flunk"))
((identifier) @fail (#any-of? @fail "raise" "flunk"))
((call !receiver method: (_) @assert)
  (#match? @assert "^(assert|refute|expect$|verify|it_behaves_like|it_should_behave_like|include_examples)"))
((call method: (_) @assert) (#match? @assert "^((should|must|wont)(_\\w+)?|verify|expects)$"))
((identifier) @assert (#match? @assert "^(is_expected$|assert_|refute_|verify)"))

((call
  receiver: [(_ method: (_) @_name arguments: (_) @actual) (identifier) @actual @_name]
  method: (_) @key
  arguments: (argument_list (_ !receiver method: (_) @_matcher arguments: (_) @arguments))) @claim
  (#any-of? @_name "expect" "is_expected")
  (#eq? @_matcher "eq")
  (#set! to "{actual} == {0}")
  (#set! "not_to to_not" "{actual} != {0}"))
((call
  receiver: [(_ method: (_) @_name arguments: (_) @actual) (identifier) @actual @_name]
  method: (_) @key
  arguments: (_) @expected) @spell
  (#not-match? @expected "^\\(?eq\\b")
  (#any-of? @_name "expect" "is_expected")
  (#set! to "{actual} . should {expected}")
  (#set! "not_to to_not" "{actual} . should_not {expected}"))
((call receiver: (_) @actual method: (_) @key arguments: (argument_list (_ method: (_) @_matcher arguments: (_) @arguments))) @claim
  (#eq? @key "should")
  (#eq? @_matcher "eq")
  (#set! should "{actual} == {0}"))
((binary left: (_ receiver: (_) @actual method: (_) @key) operator: "==" right: (_) @expected) @claim
  (#set! should "{actual} == {expected}"))
((call !receiver method: (_) @key arguments: (_) @expected) @spell
  (#any-of? @key "should" "should_not")
  (#set! should "subject . should {expected}")
  (#set! should_not "subject . should_not {expected}"))
((call receiver: (_ !receiver method: (_) @key arguments: (_) @actual) @spell method: (_) @_matcher)
  (#match? @_matcher "^(must|wont)_")
  (#set! "_ value expect" "{actual}"))
((call receiver: (_) @actual method: (_) @key) @claim
  (#match? @key "^(must|wont)_")
  (#set! must_equal "{actual} == {0}")
  (#set! wont_equal "{actual} != {0}")
  (#set! must_be_nil "{actual} == nil"))
((call !receiver method: (_) @key) @claim
  (#match? @key "^(assert|refute)")
  (#set! assert_equal "{1} == {0}")
  (#set! "refute_equal assert_not_equal" "{1} != {0}")
  (#set! assert "{0}")
  (#set! "refute assert_not" "! {0}")
  (#set! assert_nil "{0} == nil")
  (#set! "refute_nil assert_not_nil" "{0} != nil"))

; What a linter or a formatter may rewrite

((pair key: (simple_symbol) @spell) (#set! extract "\\w+"))
((pair key: (simple_symbol) "=>" @spell) (#set! read-as ":"))
[(string_array) (heredoc_beginning) (instance_variable) (simple_symbol)] @custom
(heredoc_body) @ignore
((body_statement (identifier) @spell) (#set! read-as "{self} ( )"))

; The language

((call receiver: (_) @rows method: (_) @_method block: (_) @body) @loop (#match? @_method "^each(_pair|_with_index)?$"))
(case (else) @case)
[(block_body) (then) (else) (do) (parenthesized_statements)] @block
[(method) (singleton_method)] @function
[(class) (module)] @class
[(block) (do_block)] @lambda
[(assignment) (operator_assignment)] @bind
[(if) (elsif) (while) (if_modifier) (while_modifier)] @if
[(unless) (until) (unless_modifier) (until_modifier)] @unless
(for value: (in (_) @rows)) @loop
[(begin) (body_statement)] @try
(rescue) @catch
(ensure) @finally
[(case) (case_match)] @switch
[(when) (in_clause)] @case
[(return) (break)] @exit
((next) @exit (#set! read-as "return"))
