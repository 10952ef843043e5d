import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.Paths;
import java.util.Arrays;
import java.util.List;
import java.util.stream.Collectors;

/** Records the named cases, or all, into a folder. Each release brings its own Catalogue of cases. */
public final class Main {
    private Main() {}

    public static void main(String[] arguments) throws Exception {
        Path target = Files.createDirectories(Paths.get(arguments[0]));
        List<String> names = Arrays.asList(arguments).subList(1, arguments.length);
        List<Case> cases = Catalogue.cases();
        List<String> known = cases.stream().map(subject -> subject.name).collect(Collectors.toList());
        if (!known.containsAll(names)) {
            throw new IllegalArgumentException("Unknown case among " + names + "; the cases are " + known);
        }
        for (Case subject : cases) {
            if (names.isEmpty() || names.contains(subject.name)) {
                Recorder.record(subject).write(target, subject.name);
            }
        }
        Judge.exit();
    }
}
