; Tests: GoogleTest, Catch2, doctest, Criterion, Unity, cmocka, Check and plain functions.
; The parser was shown `if(0) {` for a macro with a block, such as `TEST(Calc, Adds) {`.

((if_statement "if" @test consequence: (_) @body) @function @name
  (#match? @function "^((?!\\w*(SUITE|CLASS|GROUP|SETUP|TEAR))(\\w*TEST\\w*|SCENARIO\\w*)|Test)\\s*\\(")
  (#set! extract "\\(\\s*+(?:DISABLED_)?\"?((?<=\")[^\"]*|\\w+)\"?(?:,\\s*+(?:DISABLED_)?\"?((?<=\")(?!\\[)[^\"]*|\\w+))?"))
((if_statement consequence: (_) @body) @class @name
  (#match? @class "^\\w*(SECTION|SUBCASE|GIVEN|WHEN|THEN|SUITE|CLASS|GROUP)")
  (#set! extract "\\(\"?([^\")]*)"))
((if_statement "if" @skip) @_macro
  (#match? @_macro "^(IGNORE_|[A-Z][^{]*(\\bDISABLED_|\\[(\\.|!(hide|mayfail|shouldfail))|\\b(skip|disabled|may_fail|should_fail) ?[(=]))")
  (#set! read-as "disabled"))
((function_definition declarator: [(function_declarator) @test (_ (function_declarator) @test)])
  (#match? @test "^(TEST_METHOD\\(|(?i:test\\w*|\\w*tests?)\\s*\\(\\s*(void( ?\\*\\* ?\\w+)?)?\\s*\\))"))
(function_definition (storage_class_specifier) @hidden-if-unused)
((function_declarator declarator: (_) @setup) (#match? @setup "(?i)^set_?up(test(suite|case)?)?$"))
; A plain test function runs only while something calls it or puts it on a list.
((call_expression function: (identifier) @runs arguments: (argument_list) @_arguments)
  (#match? @runs "(?i)^test|tests?$")
  (#eq? @_arguments "()"))
((call_expression function: (identifier) @_macro arguments: (argument_list (identifier) @runs .)) (#match? @_macro "(?i)test"))
((initializer_list (identifier) @runs) (#match? @runs "(?i)^test|tests?$"))
((call_expression function: (identifier) @_macro arguments: (argument_list . (_) . (_) @name . (_) @table)) @suite
  (#match? @_macro "^INSTANTIATE_"))
((call_expression function: (_) @key arguments: (_) @actual) @spell (#set! extract "\\bValuesIn$") (#set! ValuesIn "{actual}"))

((argument_list . (identifier) @skip) (#match? @skip "^DISABLED_"))
((call_expression function: (identifier) @_name arguments: (_) @_status) @skip
  (#any-of? @_name "exit" "_exit")
  (#any-of? @_status "(0)" "(77)" "(EXIT_SUCCESS)"))
((call_expression function: (identifier) @skip) (#match? @skip "^(\\w*SKIP|TEST_(IGNORE|PASS)\\w*|skip|cr_skip\\w*|g_test_skip)$"))
([(preproc_def name: (_) @_name) (preproc_function_def name: (_) @_name)] @skip
  (#match? @_name "^(NDEBUG|assert|(TEST_)?(ASSERT|EXPECT)_(EQ|TRUE|EQUAL\\w*)|REQUIRE)$"))
((expression_statement) @focus (#match? @focus "^[\\w:]*(GTEST_FLAG(_SET)?\\(filter|FLAGS_gtest_filter *=)"))

; Assertions

((return_statement (_) @_status) @fail (#any-of? @_status "1" "-1" "EXIT_FAILURE"))
((call_expression function: (identifier) @fail) (#match? @fail "^(\\w*FAIL\\w*|fail(_msg)?|abort|ck_abort\\w*|exit)$"))
((call_expression function: (_) @assert)
  (#match? @assert "^(\\w*([aA]ssert|ASSERT|EXPECT|CHECK|REQUIRE|VERIFY|COMPARE|_EQUAL)|expect(?!ed)|(check|verify)(?![a-z])|RUN_|BOOST_TEST|(cr|ck|mu|g|munit)_(expect|check)|(ok|is)$)"))
((preproc_arg) @assert (#match? @assert "(?i:assert|expect|check|require)\\w*\\s*\\(|FAIL"))

((binary_expression left: (_) @left operator: "<<") @spell (#match? @left "^(EXPECT|ASSERT)_") (#set! read-as "{left}"))
((call_expression function: (identifier) @key) @claim
  (#set! "ASSERT_EQ EXPECT_EQ CHECK_EQ REQUIRE_EQ BOOST_CHECK_EQUAL BOOST_REQUIRE_EQUAL" "{0} == {1}")
  (#set! "ASSERT_NE EXPECT_NE" "{0} != {1}")
  (#set! "ASSERT_TRUE EXPECT_TRUE CHECK REQUIRE assert TEST_ASSERT TEST_ASSERT_TRUE" "{0}")
  (#set! "ASSERT_FALSE EXPECT_FALSE CHECK_FALSE REQUIRE_FALSE TEST_ASSERT_FALSE" "! {0}"))
; Whether the test goes on after a failure makes no difference.
((call_expression function: (identifier) @spell) (#match? @spell "^(EXPECT|ASSERT|CHECK|REQUIRE)_") (#set! extract "_\\w+"))

; The language

[(compound_statement) (expression_statement) (else_clause) (labeled_statement) (preproc_else)] @block
[(declaration_list) (field_declaration_list) (linkage_specification)] @block
(declaration) @declarations
[(preproc_include) (type_definition)] @nothing
((function_definition declarator: (function_declarator declarator: (_) @_macro parameters: (_ (_) @name))) @function
  (#eq? @_macro "TEST_METHOD"))
(function_definition declarator: [
  (function_declarator declarator: (_) @name parameters: (_) @parameters)
  (_ (function_declarator declarator: (_) @name parameters: (_) @parameters))]) @function
(preproc_function_def value: (_) @body) @function
(function_definition) @function
(struct_specifier body: (_)) @class
[(init_declarator) (assignment_expression) (preproc_def)] @bind
(preproc_ifdef "#ifndef" name: (_) @condition) @unless
(preproc_ifdef name: (_) @condition) @if
((if_statement consequence: (_) @body) @loop (#not-match? @loop "^if\\b"))
[(if_statement) (while_statement) (do_statement) (preproc_if) (preproc_elif)] @if
(for_statement) @loop
(switch_statement) @switch
(case_statement) @case
[(return_statement) (continue_statement) (break_statement)] @exit
