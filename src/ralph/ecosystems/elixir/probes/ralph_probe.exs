# A formatter for ExUnit that prints nothing and records each result. `probing.py` has the protocol.
defmodule RalphProbe do
  use GenServer

  @limit 8000
  @root __DIR__ |> Path.join("elixir.root") |> File.read!() |> String.trim_trailing("\n")
  @log Path.join(__DIR__, "elixir-#{System.pid()}.jsonl")

  def init(_options) do
    File.touch!(@log)
    {:ok, System.os_time(:millisecond)}
  end

  def handle_cast({:test_finished, test}, started) do
    {status, cause, detail} = outcome(test)
    file = Path.relative_to(test.tags.file, @root)
    entry = [file: file, name: name(test), status: status, cause: cause, detail: detail]
    line = Enum.map_join(entry, ",", fn {key, text} -> ~s("#{key}":"#{escaped(text)}") end)
    File.write!(@log, "{#{line}}\n", [:append])
    {:noreply, started}
  end

  # Mix tells changed sources by whole seconds, and would miss a change in the second in which it compiled.
  def handle_cast({:suite_finished, _times}, started) do
    Process.sleep(max((div(started, 1000) + 1) * 1000 - System.os_time(:millisecond), 0))
    {:noreply, started}
  end

  def handle_cast(_event, started), do: {:noreply, started}

  defp name(%{tags: tags} = test) do
    start = Enum.join(Enum.reject(["test", tags[:describe]], &is_nil/1), " ") <> " "
    title = String.replace_prefix(to_string(test.name), start, "")
    [inspect(test.module), tags[:describe], title] |> Enum.reject(&is_nil/1) |> Enum.join(" > ")
  end

  defp outcome(%{state: nil}), do: {"passed", "", ""}
  defp outcome(%{state: {:invalid, _module}}), do: {"errored", "setup_all failed", ""}

  defp outcome(%{state: {:failed, [first | _] = failures}} = test) do
    {status, cause} = kind(first)
    {status, cause, ExUnit.Formatter.format_test_failure(test, failures, 1, 120, fn _, text -> text end)}
  end

  defp outcome(_skipped), do: {"skipped", "", ""}

  defp kind({:error, %{__struct__: ExUnit.AssertionError, message: message}, _}) do
    {"failed", "ExUnit.AssertionError: #{message}"}
  end

  defp kind({:error, reason, stack}) do
    error = Exception.normalize(:error, reason, stack)
    {"errored", "#{inspect(error.__struct__)}: #{Exception.message(error)}"}
  end

  defp kind({kind, reason, stack}), do: {"errored", Exception.format_banner(kind, reason, stack)}

  defp escaped(text) do
    for char <- text |> String.slice(0, @limit) |> String.codepoints(), String.valid?(char), into: "" do
      if char < " " or char in ["\"", "\\"], do: "\\u00" <> Base.encode16(char), else: char
    end
  end
end
