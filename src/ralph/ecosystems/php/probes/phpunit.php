<?php
// Runs before each PHP script of a gate. If that is PHPUnit, it asks for a report, keeps the run going, narrows it, and
// keeps accepted failures from failing it. `probing.py` has the protocol.
(static function () {
    $words = $_SERVER['argv'] ?? [];
    if (!getenv('RALPH_PROBE') || !preg_match('~(^|/)(phpunit[\d.-]*(\.phar)?|pest)$~', $words[0] ?? '')) {
        return;
    }
    putenv('RALPH_PROBE');
    unset($_SERVER['RALPH_PROBE'], $_ENV['RALPH_PROBE']);

    $copy = __DIR__ . '/php-' . getmypid() . '.xml';
    $report = $copy;
    $hasFilter = false;
    foreach ($words as $index => $word) {
        if (preg_match('/^--log-junit(?:=(.+))?$/', $word, $option)) {
            $own = $option[1] ?? $words[$index + 1];
            $report = $own[0] === '/' ? $own : getcwd() . "/$own";
        }
        $hasFilter = $hasFilter || strpos($word, '--filter') === 0;
    }
    $added = $report === $copy ? ['--log-junit', $copy] : [];
    if (is_file(__DIR__ . '/php.filter') && !$hasFilter) {
        array_push($added, '--filter', file_get_contents(__DIR__ . '/php.filter'));
    }
    $words = array_values(preg_grep('/^(--stop-on-.*|--bail)$/', $words, PREG_GREP_INVERT));
    array_splice($words, 1, 0, $added);
    $_SERVER['argv'] = $GLOBALS['argv'] = $words;
    $_SERVER['argc'] = $GLOBALS['argc'] = count($words);

    $process = getmypid();
    $excuse = static function () use ($report, $copy, $process) {
        if (getmypid() !== $process || !is_file($report) || !filesize($report)) {
            return;
        }
        if ($report !== $copy) {
            copy($report, $copy);
        }
        $root = trim(file_get_contents(__DIR__ . '/php.root'), "\n") . '/';
        $document = new DOMDocument();
        if (!$document->load($copy, LIBXML_NOERROR | LIBXML_PARSEHUGE)) {
            return;
        }
        $failed = [];
        foreach ((new DOMXPath($document))->query('//testcase[failure or error]') as $test) {
            $file = str_replace($root, '', explode('::', $test->getAttribute('file'))[0]);
            $failed[] = "$file::{$test->getAttribute('classname')}::{$test->getAttribute('name')}";
        }
        $excused = array_intersect($failed, file(__DIR__ . '/php.accepted', FILE_IGNORE_NEW_LINES));
        if ($failed && count($excused) === count($failed)) {
            file_put_contents(__DIR__ . '/php.excused', implode("\n", $excused) . "\n", FILE_APPEND);
            exit(0);
        }
    };
    // `exit` ends the other shutdown functions, so this one puts itself last.
    register_shutdown_function('register_shutdown_function', $excuse);
})();
